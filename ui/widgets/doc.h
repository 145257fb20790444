/* Text that wraps to its area and scrolls. Keep one Doc, and clear and fill it as often as needed, even for
 * each frame: the scroll position stays. */
#ifndef CTSYNC_UI_WIDGETS_DOC_H
#define CTSYNC_UI_WIDGETS_DOC_H
#include "common/finding.h"
#include "ui/widgets/draw.h"

typedef struct Doc Doc;

Doc *doc_new(void);
void doc_free(Doc *doc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Doc, doc_free)
void doc_clear(Doc *doc);

/* Text may have line breaks, and keeps its indentation. NULL adds nothing. */
void doc_text(Doc *doc, Role role, const char *text);
#define doc_printf(doc, role, ...) doc_text(doc, role, scratch_printf(__VA_ARGS__))
void doc_blank(Doc *doc);
void doc_rule(Doc *doc, const char *title, const char *right); /* either may be NULL */

/* Text beside a label. All labels between two rules share one column. */
void doc_item(Doc *doc, Role label_role, const char *label, Role role, const char *text);
#define doc_itemf(doc, label, ...) doc_item(doc, ROLE_STRONG, label, ROLE_PLAIN, scratch_printf(__VA_ARGS__))

/* One line, "ok", "tip", "warn" or "FIX" and the cause. */
void doc_finding_brief(Doc *doc, const Finding *finding);
/* Cause, evidence, advice, fix and undo. */
void doc_finding(Doc *doc, const Finding *finding);
Role severity_role(Severity severity);
const char *severity_word(Severity severity);

int doc_height(Doc *doc, int width);
void doc_draw(Doc *doc, Rect area);      /* its last row says when more follows */
void doc_draw_bare(Doc *doc, Rect area); /* text only */
bool doc_key(Doc *doc, int key);         /* scrolls */
void doc_rewind(Doc *doc);
bool doc_overflows(const Doc *doc); /* as it was last drawn */

/* Wraps one text into the area, and returns the rows that it needs. An area of no height only measures. */
int draw_wrapped(Rect area, Role role, const char *text);
#endif
