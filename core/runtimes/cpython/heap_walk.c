/* Writes each object that sys.modules, a running function or the collector leads to. */
#include "heap_walk.h"

enum { HEAP_TYPE = 1 << 9, MANAGED_DICT = 1 << 4, LIST_OR_TUPLE = 3 << 25, DICT_SUBCLASS = 1 << 29 };
enum { MOST_TYPES = 1 << 20, MOST_NAMED_ATTRIBUTES = 256, BUFFER_BYTES = 1 << 16 };
/* To learn the names of an instance's attributes, it must be given a dict, which makes it larger and slower. */
enum { MOST_NAMED_INSTANCES = 100 };
/* The dump's first types, and its first name. */
enum { NAMESPACE_TYPE, INTERNAL_NAME = 0 };

typedef struct type_facts {
    py_object* size_of; /* the nearest __sizeof__ that is not Python code */
    uint32_t instances;
    uint8_t is_container, is_dict, is_module, is_class;
} type_facts;

typedef struct walk_state {
    probe_dump* dump;
    object_table table;
    uint32_t types, names;
    py_object* size_of_name;
    /* Of the object whose references are being written. */
    const type_facts* facts;
    py_object* attributes;
    uint32_t number;
    size_t buffered;
    char buffer[BUFFER_BYTES];
    type_facts known[MOST_TYPES];
} walk_state;

static walk_state* state;

const char* walk_text(py_object* object) {
    const char* text = object != NULL && is_named(type_of(object), "str") ? py.PyUnicode_AsUTF8(object) : NULL;
    py.PyErr_Clear();
    return text != NULL ? text : "?";
}

static void put(uint8_t tag, const void* bytes, size_t size) {
    if (state->buffered + 1 + size > BUFFER_BYTES) {
        probe_write_dump(state->dump, state->buffer, state->buffered);
        state->buffered = 0;
    }
    state->buffer[state->buffered] = (char)tag;
    memcpy(state->buffer + state->buffered + 1, bytes, size);
    state->buffered += 1 + size;
}

/* Returns the number of the type or the name, which is the three texts joined. */
static uint32_t put_text(uint8_t tag, int kind, const char* first, const char* second, const char* third) {
    char record[2 + 200] = {(char)kind};
    snprintf(record + 2, sizeof record - 2, "%s%s%s", first, second, third);
    const size_t length = strlen(record + 2);
    record[1] = (char)length;
    put(tag, record, 2 + length);
    return tag == CPYTHON_DUMP_TYPE ? state->types++ : state->names++;
}

static void put_attribute(py_object* target, uint32_t name) {
    const uint32_t record[] = {table_number(&state->table, target), name};
    put(CPYTHON_DUMP_ATTRIBUTE, record, sizeof record);
}

static void put_element(py_object* target) {
    const uint32_t number = table_number(&state->table, target);
    put(CPYTHON_DUMP_ELEMENT, &number, sizeof number);
}

static table_entry* entry_of(py_object* object) {
    const uint32_t number = table_number(&state->table, object);
    return &state->table.entries[number];
}

static int extends(const py_type* type, const char* ancestor) {
    while (type != NULL && !is_named(type, ancestor)) type = type->base;
    return type != NULL;
}

static uint32_t number_of_type(py_type* type) {
    table_entry* entry = entry_of((py_object*)type);
    if (entry->detail != 0) return entry->detail - 1;
    if (state->types == MOST_TYPES) state->table.is_full = 1;
    if (state->table.is_full) return NAMESPACE_TYPE;
    type_facts* facts = &state->known[state->types];
    for (py_type* each = type; each != NULL && facts->size_of == NULL; each = each->base) {
        py_object* method = walk._PyType_Lookup((py_object*)each, state->size_of_name);
        if (method != NULL && is_named(type_of(method), "method_descriptor")) facts->size_of = method;
    }
    facts->is_dict = (type->flags & DICT_SUBCLASS) != 0;
    facts->is_container = facts->is_dict || (type->flags & LIST_OR_TUPLE) != 0 || extends(type, "set") ||
                          extends(type, "frozenset") || extends(type, "collections.deque");
    facts->is_module = extends(type, "module");
    facts->is_class = extends(type, "type");
    const int flags = facts->is_module || facts->is_class || is_named(type, "frame") ? CPYTHON_IS_SCOPE
                      : facts->is_container                                          ? CPYTHON_IS_COLLECTION
                                                                                     : 0;
    const int lacks_module = (type->flags & HEAP_TYPE) != 0 && strchr(type->name, '.') == NULL && type->dict != NULL;
    py_object* module = lacks_module ? py.PyDict_GetItemString(type->dict, "__module__") : NULL;
    entry->detail = 1 + put_text(CPYTHON_DUMP_TYPE, flags, module != NULL ? walk_text(module) : "",
                                 module != NULL ? "." : "", type->name);
    return entry->detail - 1;
}

/* As sys.getsizeof() counts it. */
static uint64_t size_of(py_object* object, const type_facts* facts) {
    const py_type* type = type_of(object);
    py_object* result = facts->size_of != NULL ? walk.PyObject_CallFunctionObjArgs(facts->size_of, object, NULL) : NULL;
    long bytes = result != NULL ? py.PyLong_AsLong(result) : -1;
    py.Py_DecRef(result);
    if (bytes < 0) {
        py.PyErr_Clear();
        bytes = type->basic_size;
    }
    const size_t words = (walk.PyObject_IS_GC(object) ? 2 : 0) + ((type->flags & MANAGED_DICT) != 0 ? 2 : 0);
    return (uint64_t)bytes + words * sizeof(void*);
}

static uint32_t name_of_attribute(py_object* value) {
    ssize_t position = 0;
    py_object *key, *each;
    for (int i = 0; i < MOST_NAMED_ATTRIBUTES && py.PyDict_Next(state->attributes, &position, &key, &each); i++) {
        if (each != value || !is_named(type_of(key), "str")) continue;
        table_entry* entry = entry_of(key);
        if (entry->detail == 0)
            entry->detail = 1 + put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_ATTRIBUTE, walk_text(key), "", "");
        return state->table.is_full ? INTERNAL_NAME : entry->detail - 1;
    }
    return INTERNAL_NAME;
}

static int visit(py_object* target, void* unused) {
    (void)unused;
    const uint32_t name = state->attributes != NULL ? name_of_attribute(target) : INTERNAL_NAME;
    if (name == INTERNAL_NAME && state->facts->is_container && target != state->attributes) {
        put_element(target);
    } else {
        put_attribute(target, name);
    }
    return 0;
}

static const char* name_of_scope(py_object* owner, uint32_t role) {
    if (role == ROLE_CLASS) return ((const py_type*)(const void*)owner)->name;
    py_object* names = walk.PyObject_GenericGetDict(owner, NULL);
    py.Py_DecRef(names);
    return walk_text(names != NULL ? py.PyDict_GetItemString(names, "__name__") : NULL);
}

/* Gives the object's dict its role, if that holds variables or attributes whose names are wanted. */
static py_object* note_namespace(py_object* object, type_facts* facts) {
    const py_type* type = type_of(object);
    const uint32_t role = facts->is_module ? ROLE_MODULE : facts->is_class ? ROLE_CLASS : ROLE_ATTRIBUTES;
    const py_type* defined = role == ROLE_CLASS ? (const py_type*)(const void*)object : type;
    if (role != ROLE_MODULE && (defined->flags & HEAP_TYPE) == 0) return NULL;
    if (role == ROLE_ATTRIBUTES && (type->dict_offset == 0 || facts->instances++ >= MOST_NAMED_INSTANCES)) return NULL;
    py_object* dict = walk.PyObject_GenericGetDict(object, NULL);
    py.Py_DecRef(dict);
    py.PyErr_Clear();
    if (dict == NULL || !is_named(type_of(dict), "dict")) return NULL;
    *entry_of(dict) = (table_entry){entry_of(dict)->object, state->number, role};
    if (role == ROLE_ATTRIBUTES) return dict;
    const uint32_t title = put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_INTERNAL,
                                    role == ROLE_MODULE ? "module " : "class ", name_of_scope(object, role), "");
    put(CPYTHON_DUMP_TITLE, &title, sizeof title);
    return NULL;
}

static void put_variables(const table_entry* dict) {
    const char* scope = name_of_scope(state->table.entries[dict->detail].object, dict->role);
    ssize_t position = 0;
    for (py_object *key, *value; py.PyDict_Next(dict->object, &position, &key, &value);) {
        put_attribute(value, put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_VARIABLE, scope, ".", walk_text(key)));
        put_attribute(key, INTERNAL_NAME);
    }
}

static void put_local(py_object* value, const char* name, const char* function) {
    char opening[120];
    snprintf(opening, sizeof opening, "the local variable %s", name);
    put_attribute(value, put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_VARIABLE, opening, " in ", function));
}

static void put_object(table_entry entry) {
    py_object* object = entry.object;
    const uint32_t type = number_of_type(type_of(object));
    type_facts* facts = &state->known[type];
    const int is_namespace = entry.role != ROLE_NONE && entry.role != ROLE_FRAME;
    const uint32_t references = (uint32_t)((const py_head*)(const void*)object)->references;
    const cpython_dumped_object record = {size_of(object, facts), is_namespace ? NAMESPACE_TYPE : type,
                                          references < UINT32_C(1) << 29 ? references : 0};
    put(CPYTHON_DUMP_OBJECT, &record, sizeof record);
    if (entry.role == ROLE_MODULE || entry.role == ROLE_CLASS) return put_variables(&entry);
    if (entry.role == ROLE_FRAME) {
        put(CPYTHON_DUMP_TITLE, &entry.detail, sizeof entry.detail);
        each_local(object, put_local);
    }
    state->facts = facts;
    state->attributes = entry.role == ROLE_ATTRIBUTES ? object : note_namespace(object, facts);
    if (walk.PyObject_IS_GC(object) && type_of(object)->traverse != NULL)
        type_of(object)->traverse(object, visit, NULL);
    /* The collector has no need of keys that are strings, so a dict does not tell it of them. */
    ssize_t position = 0;
    for (py_object* key; facts->is_dict && !is_namespace && py.PyDict_Next(object, &position, &key, NULL);) {
        if (is_named(type_of(key), "str")) put_element(key);
    }
}

static void put_objects_found(void) {
    for (; state->number < state->table.count && !state->table.is_full && state->dump->failure == NULL;
         state->number++) {
        put_object(state->table.entries[state->number]);
    }
}

static void note_frame(py_object* frame, const char* thread) {
    const uint32_t title = thread != NULL
                               ? put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_INTERNAL, "thread \"", thread, "\"")
                               : put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_INTERNAL, "a thread with no name", "", "");
    *entry_of(frame) = (table_entry){entry_of(frame)->object, title, ROLE_FRAME};
}

/* A copy that holds no references, as those of the list would make every object look like a root. */
static py_object** borrow_tracked(py_object* gc, size_t* bytes) {
    py_object* list = py.PyObject_CallMethod(gc, "get_objects", NULL);
    const ssize_t count = list != NULL ? py.PyList_Size(list) : 0;
    *bytes = ((size_t)count + 1) * sizeof(void*);
    py_object** tracked = list != NULL ? probe_map(*bytes) : NULL;
    for (ssize_t i = 0; tracked != NULL && i < count; i++) tracked[i] = py.PyList_GetItem(list, i);
    py.Py_DecRef(list);
    return tracked;
}

static void put_heap(py_object** tracked, py_object* frames) {
    probe_write_dump(state->dump, CPYTHON_DUMP_MAGIC, sizeof CPYTHON_DUMP_MAGIC - 1);
    put_text(CPYTHON_DUMP_TYPE, CPYTHON_IS_SCOPE | CPYTHON_IS_INNER, "dict", "", "");
    put_text(CPYTHON_DUMP_NAME, CPYTHON_NAMES_INTERNAL, "(internal)", "", "");
    /* The modules come first, so that each is written before its dict, and can give that its role. */
    table_number(&state->table, py.PyImport_GetModuleDict());
    if (state->table.is_full) return;
    ssize_t position = 0;
    for (py_object* module; py.PyDict_Next(py.PyImport_GetModuleDict(), &position, NULL, &module);) entry_of(module);
    each_running_frame(frames, note_frame);
    put_objects_found();
    for (; *tracked != NULL; tracked++) {
        if (*tracked != frames) entry_of(*tracked);
        put_objects_found();
    }
    put(CPYTHON_DUMP_END, "", 0);
    probe_write_dump(state->dump, state->buffer, state->buffered);
}

void cpython_walk_heap(probe_dump* dump, py_object* gc) {
    /* These two calls run the program's audit hooks, so they come before any object is borrowed. */
    py_object* current_frames = py.PySys_GetObject("_current_frames");
    py_object* frames = current_frames != NULL ? walk.PyObject_CallFunctionObjArgs(current_frames, NULL) : NULL;
    py.PyErr_Clear();
    size_t tracked_bytes = 0;
    py_object** tracked = borrow_tracked(gc, &tracked_bytes);
    py_object* size_of_name = tracked != NULL ? walk.PyUnicode_FromString("__sizeof__") : NULL;
    state = size_of_name != NULL ? probe_map(sizeof *state) : NULL;
    if (state != NULL) {
        state->dump = dump;
        state->size_of_name = size_of_name;
        put_heap(tracked, frames);
        table_free(&state->table);
    }
    if (state == NULL || state->table.is_full) dump->failure = "there was no memory for a list of its objects";
    if (state != NULL) munmap(state, sizeof *state);
    if (tracked != NULL) munmap(tracked, tracked_bytes);
    py.Py_DecRef(size_of_name);
    py.Py_DecRef(frames);
    py.PyErr_Clear();
}
