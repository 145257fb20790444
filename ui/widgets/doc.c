#include "ui/widgets/doc.h"

#include "common/text.h"
#include "ui/widgets/keys.h"

#include <glib/gi18n.h>
#include <string.h>

/* A paragraph as it was added, and also one row of it as it is laid out. */
typedef struct {
    bool rule;
    char *label; /* a rule's title; NULL for text that takes the whole width */
    char *text;
    Role label_role, role;
    int indent;
} Piece;

struct Doc {
    GArray *paragraphs; /* Piece */
    GArray *rows;       /* Piece, laid out for `width` */
    int width;          /* 0 when the rows are stale */
    int top, page;
};

static void piece_clear(void *data)
{
    Piece *piece = data;
    g_free(piece->label);
    g_free(piece->text);
}

static GArray *pieces_new(void)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_array_set_clear_func(pieces, piece_clear);
    return pieces;
}

Doc *doc_new(void)
{
    Doc *doc = g_new0(Doc, 1);
    doc->paragraphs = pieces_new();
    doc->rows = pieces_new();
    return doc;
}

void doc_free(Doc *doc)
{
    if (!doc)
        return;
    g_array_unref(doc->paragraphs);
    g_array_unref(doc->rows);
    g_free(doc);
}

void doc_clear(Doc *doc)
{
    g_array_set_size(doc->paragraphs, 0);
    doc->width = 0;
}

static void add(Doc *doc, Piece paragraph)
{
    g_array_append_val(doc->paragraphs, paragraph);
    doc->width = 0;
}

void doc_item(Doc *doc, Role label_role, const char *label, Role role, const char *text)
{
    if (!text)
        return;
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_string_replace(plain, "\t", "    ", 0);
    add(doc, (Piece){ .label = g_strdup(label),
                      .text = g_strchomp(text_printable(plain->str, true)),
                      .label_role = label_role,
                      .role = role });
}

void doc_text(Doc *doc, Role role, const char *text)
{
    doc_item(doc, role, NULL, role, text);
}

void doc_printf(Doc *doc, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    doc_text(doc, role, text);
}

void doc_itemf(Doc *doc, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    doc_item(doc, ROLE_STRONG, label, ROLE_PLAIN, text);
}

void doc_blank(Doc *doc)
{
    doc_text(doc, ROLE_PLAIN, "");
}

void doc_rule(Doc *doc, const char *title, const char *right)
{
    add(doc, (Piece){ .rule = true, .label = g_strdup(title), .text = g_strdup(right) });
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

static void wrap(GArray *rows, const Piece *paragraph, int indent, int width)
{
    const char *at = paragraph->text;
    do {
        size_t length = row_length(at, width - indent);
        Piece row = *paragraph;
        row.label = at == paragraph->text ? g_strdup(paragraph->label) : NULL;
        row.text = g_strndup(at, length);
        row.indent = indent;
        g_array_append_val(rows, row);
        at += length + (at[length] == '\n' || at[length] == ' ');
    } while (*at);
}

static int label_column(const Doc *doc, guint from)
{
    int cells = 0;
    for (guint i = from; i < doc->paragraphs->len && !g_array_index(doc->paragraphs, Piece, i).rule; i++)
        cells = MAX(cells, cells_of(g_array_index(doc->paragraphs, Piece, i).label));
    return cells + 2;
}

int doc_height(Doc *doc, int width)
{
    if (doc->width == width && width > 0)
        return (int)doc->rows->len;
    doc->width = width;
    g_array_set_size(doc->rows, 0);
    int column = label_column(doc, 0);
    for (guint i = 0; i < doc->paragraphs->len; i++) {
        const Piece *paragraph = &g_array_index(doc->paragraphs, Piece, i);
        if (paragraph->rule) {
            Piece row = { .rule = true,
                          .label = g_strdup(paragraph->label),
                          .text = g_strdup(paragraph->text) };
            g_array_append_val(doc->rows, row);
            column = label_column(doc, i + 1);
        } else {
            wrap(doc->rows, paragraph, paragraph->label ? MIN(column, width / 2) : 0, width);
        }
    }
    return (int)doc->rows->len;
}

static void draw_rows(const Doc *doc, Rect area)
{
    for (guint i = doc->top; i < doc->rows->len && area.height > 0; i++) {
        const Piece *row = &g_array_index(doc->rows, Piece, i);
        Rect line = cut_top(&area, 1);
        if (row->rule) {
            draw_rule(line, row->label, row->text);
            continue;
        }
        Rect label = cut_left(&line, row->indent);
        cut_right(&label, 1);
        draw_text(label, row->label_role, row->label);
        draw_text(line, row->role, row->text);
    }
}

/* Returns the number of rows below the area. */
static int settle(Doc *doc, Rect area)
{
    int hidden = doc_height(doc, area.width) - area.height;
    doc->page = area.height;
    doc->top = MAX(0, MIN(doc->top, hidden));
    return hidden - doc->top;
}

void doc_draw_bare(Doc *doc, Rect area)
{
    settle(doc, area);
    draw_rows(doc, area);
}

void doc_draw(Doc *doc, Rect area)
{
    int below = settle(doc, area);
    if (below > 0 && area.height > 1) {
        g_autofree char *more =
            g_strdup_printf(ngettext("(%d more line)", "(%d more lines)", below + 1), below + 1);
        draw_right(cut_bottom(&area, 1), ROLE_DIM, more);
    }
    draw_rows(doc, area);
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
