#include "ui/wizard/flow.h"

static void work(Job *job, void *data)
{
    StepTask *task = data;
    task->work(task, job);
}

static void done(void *page, void *data)
{
    StepTask *task = data;
    task->done(page, task);
}

static void task_free(void *data)
{
    StepTask *task = data;
    draft_clear(&task->draft);
    g_clear_pointer(&task->input, g_ptr_array_unref);
    g_clear_pointer(&task->result, g_ptr_array_unref);
    g_clear_pointer(&task->findings, g_ptr_array_unref);
    finding_free(task->failure);
    g_free(task);
}

void step_task_start(const Wizard *wizard, void *page, const char *label, StepTask model)
{
    static const JobClass class = { .work = work, .done = done, .free = task_free };
    StepTask *task = g_memdup2(&model, sizeof model);
    draft_copy(&task->draft, &wizard->draft);
    jobs_cancel(page);
    job_start(&class, page, label, task);
}
