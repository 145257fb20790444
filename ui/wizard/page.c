/* What the wizard's screens share: their widgets, and their work on the servers. */
#include "ui/wizard/flow.h"

static const char purpose[] = "setup";

static bool page_key(void *self, int key)
{
    const Page *page = self;
    return page->list ? list_key(page->list, key) : doc_key(page->doc, key);
}

static bool page_typing(void *self)
{
    const Page *page = self;
    return page->list ? list_typing(page->list) : form_typing(page->form);
}

void page_free(void *self)
{
    Page *page = self;
    list_free(page->list);
    g_clear_pointer(&page->items, g_ptr_array_unref);
    form_free(page->form);
    doc_free(page->doc);
    g_free(page);
}

void page_back(void *self)
{
    wizard_back(((Page *)self)->wizard);
}

void *page_open(Wizard *wizard, size_t size, const ScreenClass *class, const ListClass *rows)
{
    Page *page = g_malloc0(size);
    *page = (Page){ wizard, *class, form_new(page), doc_new(), rows ? list_new(rows, page) : NULL, NULL };
    page->class.typing = page_typing;
    page->class.key = class->key ? class->key : page_key;
    page->class.free = class->free ? class->free : page_free;
    app_push(&page->class, page);
    return page;
}

static void work(Job *job, void *data)
{
    StepTask *task = data;
    task->job = job;
    task->cancel = job_cancellation(job);
    task->work(task);
    g_clear_pointer(&task->source, source_close);
    g_clear_pointer(&task->target, target_close);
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

void step_start(void *page, const char *label, StepTask model)
{
    static const JobClass class = { .work = work, .done = done, .free = task_free };
    StepTask *task = g_memdup2(&model, sizeof model);
    draft_copy(&task->draft, &((Page *)page)->wizard->draft);
    jobs_cancel(page);
    job_start(&class, page, label, task);
}

void step_try_source(StepTask *task, Finding **why)
{
    const Administrator *admin = &task->draft.source_admin;
    Endpoint endpoint = endpoint_as(task->draft.config->source, admin->user, admin->password);
    if (!endpoint.user || endpoint.password)
        task->source = tds_connect(&endpoint, purpose, task->cancel, why);
}

void step_open_source(StepTask *task)
{
    step_try_source(task, &task->failure);
    if (!task->draft.source_admin.user && finding_has(task->failure, TRAIT_LOGIN))
        g_clear_pointer(&task->failure, finding_free);
}

void step_open_target(StepTask *task)
{
    const Administrator *admin = &task->draft.target_admin;
    Endpoint endpoint = endpoint_as(task->draft.config->target, admin->user, admin->password);
    if (admin->user)
        endpoint.database = NULL; /* it may not exist yet */
    task->target = target_connect(&endpoint, purpose, task->cancel, &task->failure);
    if (!admin->user && finding_has(task->failure, TRAIT_LOGIN))
        g_clear_pointer(&task->failure, finding_free);
}

Target *step_own_target(const StepTask *task, Finding **why)
{
    return target_connect(&task->draft.config->target, purpose, task->cancel, why);
}
