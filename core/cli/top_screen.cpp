#include "cli/top_screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>

#include "system/clock.h"

// Its macros, such as erase(), would rewrite the standard library's headers.
#define NCURSES_NOMACROS
#include <curses.h>
#include <term.h>

namespace gctap {
namespace {

constexpr int heading_rows = 3;

/// Inserting cuts a long line at the screen's edge, where adding would wrap it.
void put_line(int row, const std::string& text) {
    move(row, 0);
    clrtoeol();
    insstr(text.c_str());
}

bool terminal_is_gone() {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, 0) == 1 && (input.revents & (POLLHUP | POLLERR)) != 0;
}

}  // namespace

bool TopScreen::is_possible() {
    int problem = 0;
    if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0 || setupterm(nullptr, STDOUT_FILENO, &problem) != OK)
        return false;
    const bool moves_cursor = tigetstr("cup") != nullptr;
    del_curterm(cur_term);
    return moves_cursor;
}

TopScreen::TopScreen() {
    std::setlocale(LC_CTYPE, "");
    initscr();
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
}

TopScreen::~TopScreen() { endwin(); }

void TopScreen::draw(const StatusTable& table) {
    const auto count = static_cast<int>(table.rows().size());
    first_row_ = std::clamp(first_row_, 0, std::max(count - (LINES - heading_rows), 0));
    std::string keys;
    std::string sorted_by;
    for (const StatusColumn& column : status_columns()) {
        keys += fmt::format(" {}:{}", column.key, column.heading);
        if (column.key == table.sort_key()) sorted_by = column.heading;
    }
    erase();
    put_line(0,
             fmt::format("gctap top: {} {}, by {}; q quits", count, count == 1 ? "process" : "processes", sorted_by));
    put_line(1, "Sort:" + keys);
    put_line(2, StatusTable::heading(COLS));
    mvchgat(2, 0, -1, A_REVERSE, 0, nullptr);
    for (int row = first_row_; row < count && heading_rows + row - first_row_ < LINES; ++row) {
        put_line(heading_rows + row - first_row_, StatusTable::line(table.rows()[row], COLS));
    }
    refresh();
}

bool TopScreen::show_until(Ns time, StatusTable& table) {
    while (monotonic_now() < time) {
        draw(table);
        timeout(static_cast<int>(std::max(time - monotonic_now(), Ns{}) / 1ms) + 1);
        const int key = getch();
        if (key == 'q' || key == 'Q' || (key == ERR && terminal_is_gone())) return false;
        if (key == KEY_DOWN || key == KEY_UP) first_row_ += key == KEY_DOWN ? 1 : -1;
        if (key == KEY_NPAGE || key == KEY_PPAGE) first_row_ += (key == KEY_NPAGE ? 1 : -1) * (LINES - heading_rows);
        if (key > 0 && key < 128 && table.sort_by(static_cast<char>(key))) first_row_ = 0;
    }
    return true;
}

}  // namespace gctap
