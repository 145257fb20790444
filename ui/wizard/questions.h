/* A page that is a form, and the groups of fields that several of them have. */
#ifndef CTSYNC_UI_WIZARD_QUESTIONS_H
#define CTSYNC_UI_WIZARD_QUESTIONS_H
#include "ui/widgets/doc.h"
#include "ui/widgets/form.h"
#include "ui/wizard/flow.h"

/* The first member of the page's own struct, which all of these and the form's Actions get. */
typedef struct {
    Wizard *wizard;
    const char *subject;
    Action update; /* shows and hides fields, after any change */
    Action keep;   /* optional: takes what it can from the form, before going back */
    Action submit;
    Form *form;
    Doc *trouble;
} Questions;

void *questions_open(size_t size, Questions model);

/* Says what is wrong and focuses the field, which may be NULL. Returns false. */
bool questions_refuse(Questions *page, FormField *field, const char *sentence);

char *field_trimmed(const FormField *field); /* NULL when it is blank */

typedef struct {
    FormField *address, *tls, *ca_file, *risk;
    bool target;
} ServerFields;

void server_fields_add(ServerFields *fields, Form *form, const Endpoint *endpoint, bool target);
void server_fields_update(const ServerFields *fields);
bool server_fields_read(const ServerFields *fields, Questions *page, Endpoint *endpoint);

/* Shows why connecting failed. An untrusted certificate offers a CA file, or Trust. */
void server_fields_explain(ServerFields *fields, Questions *page, const Finding *failure);

typedef struct {
    FormField *how, *typed, *note;
    Endpoint *endpoint;
    const char *side;
} PasswordFields;

/* For the password of the pipeline's own login. `side` is "source" or "target". */
void password_fields_add(PasswordFields *fields, Form *form, Endpoint *endpoint, const char *side);
void password_fields_update(const PasswordFields *fields);

/* A new password is in its file before any statement can use it. */
bool password_fields_read(PasswordFields *fields, Questions *page);
bool password_fields_typed(const PasswordFields *fields);
bool password_fields_generated(const PasswordFields *fields);
#endif
