#include "ui/widgets/doc.h"

#include "common/text.h"
#include "ui/widgets/keys.h"

#include <glib/gi18n.h>
#include <string.h>

typedef struct {
    char *label; /* a rule's title; NULL for text that takes the whole width */
    char *text;
    Role label_role, role;
    bool rule;
} Paragraph;

typedef struct {
    const Paragraph *paragraph;
    size_t start, length; /* in its text */
    int indent;
} DocRow;

struct Doc {
    GPtrArray *paragraphs;
    GArray *rows; /* DocRow, laid out for `width` */
    int width;    /* 0 when the rows are stale */
    int top, page;
};

static void paragraph_free(void *data)
{
    Paragraph *paragraph = data;
    g_free(paragraph->label);
    g_free(paragraph->text);
    g_free(paragraph);
}

Doc *doc_new(void)
{
    Doc *doc = g_new0(Doc, 1);
    doc->paragraphs = g_ptr_array_new_with_free_func(paragraph_free);
    doc->rows = g_array_new(FALSE, FALSE, sizeof(DocRow));
    return doc;
}

void doc_free(Doc *doc)
{
    if (!doc)
        return;
    g_ptr_array_unref(doc->paragraphs);
    g_array_unref(doc->rows);
    g_free(doc);
}

void doc_clear(Doc *doc)
{
    g_ptr_array_set_size(doc->paragraphs, 0);
    doc->width = 0;
}

static void add(Doc *doc, Paragraph paragraph)
{
    g_ptr_array_add(doc->paragraphs, g_memdup2(&paragraph, sizeof paragraph));
    doc->width = 0;
}

void doc_item(Doc *doc, Role label_role, const char *label, Role role, const char *text)
{
    if (!text)
        return;
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_string_replace(plain, "\t", "    ", 0);
    char *printable = g_strchomp(text_printable(plain->str, true));
    add(doc, (Paragraph){ g_strdup(label), printable, label_role, role, .rule = false });
}

void doc_text(Doc *doc, Role role, const char *text)
{
    doc_item(doc, role, NULL, role, text);
}

void doc_blank(Doc *doc)
{
    doc_text(doc, ROLE_PLAIN, "");
}

void doc_rule(Doc *doc, const char *title, const char *right)
{
    add(doc, (Paragraph){ g_strdup(title), g_strdup(right), .rule = true });
}

Role severity_role(Severity severity)
{
    static const Role roles[] = { ROLE_OK, ROLE_ACCENT, ROLE_WARNING, ROLE_ERROR };
    return roles[severity];
}

const char *severity_word(Severity severity)
{
    static const char *const words[] = { NC_("severity", "ok"), NC_("severity", "tip"),
                                         NC_("severity", "warn"), NC_("severity", "FIX") };
    return g_dpgettext2(NULL, "severity", words[severity]);
}

void doc_finding_brief(Doc *doc, const Finding *finding)
{
    doc_item(doc, severity_role(finding->severity), severity_word(finding->severity), ROLE_PLAIN,
             finding->cause);
}

void doc_finding(Doc *doc, const Finding *finding)
{
    doc_item(doc, severity_role(finding->severity), _("Cause"), ROLE_PLAIN, finding->cause);
    doc_item(doc, ROLE_STRONG, _("Evidence"), ROLE_PLAIN, finding->evidence);
    doc_item(doc, ROLE_STRONG, _("Advice"), ROLE_PLAIN, finding->advice);
    doc_item(doc, ROLE_STRONG, _("Fix"), ROLE_ACCENT, finding->fix);
    doc_item(doc, ROLE_STRONG, _("Undo"), ROLE_PLAIN, finding->undo);
}

/* The bytes that go on one row: up to a line break, else the last space that fits, else all that fits. */
static size_t row_length(const char *text, int cells)
{
    size_t fits = MAX(cells_prefix(text, cells), (size_t)(g_utf8_next_char(text) - text));
    const char *line_break = memchr(text, '\n', fits);
    if (line_break)
        return line_break - text;
    if (!*text || !text[fits] || text[fits] == '\n' || text[fits] == ' ')
        return *text ? fits : 0;
    const char *space = memrchr(text, ' ', fits);
    return space && space > text + strspn(text, " ") ? (size_t)(space - text) : fits;
}

static void wrap(GArray *rows, const Paragraph *paragraph, int indent, int width)
{
    const char *at = paragraph->text;
    do {
        DocRow row = { paragraph, at - paragraph->text, row_length(at, width - indent), indent };
        g_array_append_val(rows, row);
        at += row.length + (at[row.length] == '\n' || at[row.length] == ' ');
    } while (*at);
}

static int label_column(const GPtrArray *paragraphs, guint from)
{
    int cells = 0;
    for (guint i = from; i < paragraphs->len && !((Paragraph *)paragraphs->pdata[i])->rule; i++)
        cells = MAX(cells, cells_of(((Paragraph *)paragraphs->pdata[i])->label));
    return cells + 2;
}

int doc_height(Doc *doc, int width)
{
    if (doc->width == width && width > 0)
        return (int)doc->rows->len;
    doc->width = width;
    g_array_set_size(doc->rows, 0);
    int column = label_column(doc->paragraphs, 0);
    FOR_EACH(const Paragraph *, paragraph, doc->paragraphs) {
        if (paragraph->rule) {
            g_array_append_vals(doc->rows, &(DocRow){ .paragraph = paragraph }, 1);
            column = label_column(doc->paragraphs, paragraph_at + 1);
        } else {
            wrap(doc->rows, paragraph, paragraph->label ? MIN(column, width / 2) : 0, width);
        }
    }
    return (int)doc->rows->len;
}

void doc_draw_bare(Doc *doc, Rect area)
{
    int hidden = doc_height(doc, area.width) - area.height;
    doc->page = area.height;
    doc->top = MAX(0, MIN(doc->top, hidden));
    for (guint i = doc->top; i < doc->rows->len && area.height > 0; i++) {
        const DocRow *row = &g_array_index(doc->rows, DocRow, i);
        const Paragraph *paragraph = row->paragraph;
        Rect line = cut_top(&area, 1), label = cut_left(&line, row->indent);
        cut_right(&label, 1);
        draw_text(label, paragraph->label_role, row->start == 0 ? paragraph->label : NULL);
        if (paragraph->rule)
            draw_rule(line, paragraph->label, paragraph->text);
        else
            draw_text(line, paragraph->role, scratch(g_strndup(paragraph->text + row->start, row->length)));
    }
}

void doc_draw(Doc *doc, Rect area)
{
    doc_draw_bare(doc, area);
    int more = (int)doc->rows->len - doc->top - doc->page + 1; /* the row that the note covers counts too */
    if (more > 1 && area.height > 1) {
        Rect last = cut_bottom(&area, 1);
        draw_fill(last, ROLE_PLAIN);
        draw_right(last, ROLE_DIM, scratch_printf(ngettext("(%d more line)", "(%d more lines)", more), more));
    }
}

bool doc_key(Doc *doc, int key)
{
    return key_moves(key, &doc->top, doc->page - 2, (int)doc->rows->len - doc->page);
}

void doc_rewind(Doc *doc)
{
    doc->top = 0;
}

int draw_wrapped(Rect area, Role role, const char *text)
{
    g_autoptr(Doc) doc = doc_new();
    doc_text(doc, role, text);
    doc_draw_bare(doc, area);
    return (int)doc->rows->len;
}

bool doc_overflows(const Doc *doc)
{
    return (int)doc->rows->len > doc->page;
}
