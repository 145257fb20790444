#include "ui/widgets/terminal.h"

#include "ui/widgets/keys.h"

#include <curses.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

enum { CODE_PASTE_BEGIN = KEY_MAX + 1000, CODE_PASTE_END, ESCAPE_DELAY_MS = 25 };

static SCREEN *display;
static int caret_x, caret_y;

static void mark_pastes(bool on)
{
    (void)fputs(on ? "\033[?2004h" : "\033[?2004l", stdout);
    (void)fflush(stdout);
}

static void bind_sequence(const char *sequence, int code)
{
    define_key(sequence, 0);
    define_key(sequence, code);
}

bool terminal_open(void)
{
    display = newterm(NULL, stdout, stdin);
    if (!display)
        return false;
    if (!tigetstr("cup")) {
        terminal_close();
        return false;
    }
    raw();
    noecho();
    nonl();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    idlok(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    bind_sequence("\033[200~", CODE_PASTE_BEGIN);
    bind_sequence("\033[201~", CODE_PASTE_END);
    draw_prepare();
    mark_pastes(true);
    return true;
}

void terminal_close(void)
{
    if (!isendwin())
        terminal_leave();
    delscreen(g_steal_pointer(&display));
}

void terminal_leave(void)
{
    mark_pastes(false);
    endwin();
}

void terminal_return(void)
{
    mark_pastes(true);
    terminal_repaint();
}

void terminal_repaint(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

static int special_key(int code)
{
    static const int keys[][2] = {
        { KEY_UP, K_UP },
        { KEY_DOWN, K_DOWN },
        { KEY_LEFT, K_LEFT },
        { KEY_RIGHT, K_RIGHT },
        { KEY_HOME, K_HOME },
        { KEY_END, K_END },
        { KEY_PPAGE, K_PAGE_UP },
        { KEY_NPAGE, K_PAGE_DOWN },
        { KEY_DC, K_DELETE },
        { KEY_BTAB, K_BACK_TAB },
        { KEY_ENTER, K_ENTER },
        { KEY_BACKSPACE, K_BACKSPACE },
        { CODE_PASTE_BEGIN, K_PASTE_BEGIN },
        { CODE_PASTE_END, K_PASTE_END },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] == code)
            return keys[i][1];
    return K_NONE;
}

/* K_NONE within a character. get_wch would swallow the keys that follow a byte which the locale rejects. */
static int typed_character(char byte)
{
    static mbstate_t state;
    wchar_t character = 0;
    size_t used = mbrtowc(&character, &byte, 1, &state);
    if (used != (size_t)-1)
        return used == 1 ? character : K_NONE;
    state = (mbstate_t){ 0 };
    return L'\uFFFD';
}

int terminal_key(void)
{
    for (int code = getch(); code != ERR; code = getch()) {
        int key = code >= KEY_MIN ? special_key(code) : typed_character((char)code);
        if (key != K_NONE)
            return key == '\n' ? K_ENTER : key == '\b' ? K_BACKSPACE : key;
    }
    return K_NONE;
}

void terminal_caret(int x, int y)
{
    caret_x = x;
    caret_y = y;
}

void terminal_draw(void (*draw)(Rect whole))
{
    erase();
    caret_x = -1;
    draw((Rect){ .width = COLS, .height = LINES });
    leaveok(stdscr, caret_x < 0);
    if (caret_x >= 0)
        move(caret_y, caret_x);
    refresh();
    curs_set(caret_x >= 0);
}

void terminal_rescue(void)
{
    int problem = 0;
    if (setupterm(NULL, STDOUT_FILENO, &problem) != OK)
        return;
    static const char *const resets[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
    for (size_t i = 0; i < G_N_ELEMENTS(resets); i++)
        if (tigetstr(resets[i]))
            putp(tigetstr(resets[i]));
    mark_pastes(false);
    del_curterm(cur_term);
}
