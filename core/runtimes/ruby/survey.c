/* Lists the heap's pages by size pool. It touches no slot, so its cost does not depend on the number of objects. */
#include "libruby.h"

static ruby_survey* survey;

/* Ruby visits one pool after another. */
static int visit_page(void* begin, void* end, size_t slot_bytes, void* with_addresses) {
    (void)end;
    if (survey->pool_count == 0 || survey->pools[survey->pool_count - 1].slot_bytes != slot_bytes) {
        if (survey->pool_count == RUBY_MOST_POOLS) return 1;
        survey->pools[survey->pool_count++] = (ruby_pool){(uint32_t)slot_bytes, 0};
    }
    survey->pools[survey->pool_count - 1].pages++;
    if (*(const int*)with_addresses && survey->address_count < RUBY_MOST_PAGES)
        survey->addresses[survey->address_count++] = (uintptr_t)begin;
    return 0;
}

const ruby_survey* ruby_take_survey(size_t pages, int with_addresses) {
    if (survey == NULL && (survey = probe_map(sizeof *survey)) == NULL) return NULL;
    /* Ruby copies its list of pages first, and would raise NoMemoryError inside the collection if it could not. The
     * compiler would remove these calls without `volatile`. */
    void* volatile room = malloc(pages * sizeof(void*) + 4096);
    if (room == NULL) return NULL;
    free(room);
    survey->pool_count = survey->address_count = 0;
    with_addresses = with_addresses && pages <= RUBY_MOST_PAGES;
    rb.rb_objspace_each_objects(visit_page, &with_addresses);
    return survey;
}
