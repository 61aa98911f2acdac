// Stands before the real plugin. It counts each thread's live objects, can hand out a spoilt table,
// and adds the one thing that the CPU plugin lacks: a topology by name, with attributes.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pjrt_c_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const PJRT_Api *real;
static _Thread_local int live, fault;
static _Atomic int late_clients;

int spy_live(void) { return live; }
void spy_fault(int which) { fault = which; }

static PJRT_Error *counted(PJRT_Error *error, int change) {
    live += error ? 1 : change;
    return error;
}

// How each call changes the number of objects and external references that the caller must free.
#define COUNTED(X)                                                                             \
    X(Client_Create, 1) X(Client_Destroy, -1)                                                  \
    X(Client_Compile, 1) X(LoadedExecutable_Destroy, -1)                                       \
    X(LoadedExecutable_GetExecutable, 1) X(Executable_Destroy, -1)                             \
    X(Client_BufferFromHostBuffer, 2) X(Client_CreateViewOfDeviceBuffer, 1) X(Buffer_Destroy, -1) \
    X(Buffer_IncreaseExternalReferenceCount, 1) X(Buffer_DecreaseExternalReferenceCount, -1)   \
    X(Buffer_ReadyEvent, 1) X(Buffer_ToHostBuffer, 1) X(Event_Await, 0) X(Event_Destroy, -1)   \
    X(LoadedExecutable_Execute, 2 /* for one result */)
#define DEFINE(name, change) \
    static PJRT_Error *name(PJRT_##name##_Args *args) { return counted(real->PJRT_##name(args), change); }
COUNTED(DEFINE)

static void destroy_error(PJRT_Error_Destroy_Args *args) {
    live -= args->error != NULL;
    real->PJRT_Error_Destroy(args);
}

static void spoil_message(PJRT_Error_Message_Args *args) {
    args->message = "a\0b\xff";
    args->message_size = 4;
}

// The topology by name is that of a hidden client. Its attributes are the options that it was given.
static _Thread_local PJRT_Client *hidden;
static _Thread_local const PJRT_NamedValue *options;
static _Thread_local size_t option_count;

// A copy that lasts for good, in a leak detector's reach.
static void *duplicate(const void *bytes, size_t size) {
    static void *volatile kept[256];
    static _Atomic unsigned count;
    return kept[count++ % 256] = memcpy(malloc(size + 1), bytes, size);
}

static PJRT_Error *create_topology(PJRT_TopologyDescription_Create_Args *args) {
    if (args->topology_name_size != 4 || memcmp(args->topology_name, "sp\0y", 4))
        return counted(real->PJRT_TopologyDescription_Create(args), 1);
    PJRT_NamedValue *copy = duplicate(args->create_options, args->num_options * sizeof *copy);
    options = copy;
    option_count = args->num_options;
    PJRT_Client_Create_Args create = {.struct_size = PJRT_Client_Create_Args_STRUCT_SIZE};
    real->PJRT_Client_Create(&create);
    PJRT_Client_TopologyDescription_Args get = {.struct_size = sizeof get, .client = hidden = create.client};
    PJRT_Error *error = real->PJRT_Client_TopologyDescription(&get);
    args->topology = get.topology;
    return counted(error, 1);
}

static PJRT_Error *topology_attributes(PJRT_TopologyDescription_Attributes_Args *args) {
    if (!hidden) return real->PJRT_TopologyDescription_Attributes(args);
    args->attributes = options;
    args->num_attributes = option_count;
    return NULL;
}

static PJRT_Error *destroy_topology(PJRT_TopologyDescription_Destroy_Args *args) {
    (void)args;
    PJRT_Client_Destroy_Args destroy = {.struct_size = sizeof destroy, .client = hidden};
    hidden = NULL;
    return counted(real->PJRT_Client_Destroy(&destroy), -1);
}

// Keeps a view's memory until `spy_release`, as a plugin's own thread may for a while.
static _Thread_local PJRT_Client_CreateViewOfDeviceBuffer_Args kept;
static pthread_t releaser;

static void ignore(void *data, void *argument) { (void)data, (void)argument; }

static PJRT_Error *keep_view(PJRT_Client_CreateViewOfDeviceBuffer_Args *args) {
    kept = *args;
    args->on_delete_callback = ignore;
    return real->PJRT_Client_CreateViewOfDeviceBuffer(args);
}

static PJRT_Error *destroy_late_client(PJRT_Client_Destroy_Args *args) {
    PJRT_Error *error = real->PJRT_Client_Destroy(args);
    late_clients += pthread_equal(pthread_self(), releaser) ? -1 : 1;
    return error;
}

void spy_release(void) {
    releaser = pthread_self();
    kept.on_delete_callback(kept.device_buffer_ptr, kept.on_delete_callback_arg);
}

// Clients destroyed on another thread than the one that called back, less those destroyed on it.
int spy_late_clients(void) { return late_clients; }

__attribute__((constructor)) static void find_real(void) {
    real = ((const PJRT_Api *(*)(void))dlsym(RTLD_NEXT, "GetPjrtApi"))();
}

const PJRT_Api *GetPjrtApi(void) {
    PJRT_Api *api = duplicate(real, sizeof *api);
#define INSTALL(name, change) api->PJRT_##name = name;
    COUNTED(INSTALL)
    api->PJRT_Error_Destroy = destroy_error;
    api->PJRT_TopologyDescription_Create = create_topology;
    api->PJRT_TopologyDescription_Attributes = topology_attributes;
    api->PJRT_TopologyDescription_Destroy = destroy_topology;
    // In the order of `Fault` in main.rs.
    switch (fault) {
    case 1: return NULL;
    case 2: api->pjrt_api_version.major_version = 1; break;
    case 3: api->pjrt_api_version.minor_version = 54; break;
    case 4: api->pjrt_api_version.minor_version = 999; break;
    case 5: api->struct_size = offsetof(PJRT_Api, PJRT_Client_TopologyDescription); break;
    case 6: api->PJRT_Event_Await = NULL; break;
    case 7: api->PJRT_Error_Message = spoil_message; break;
    case 8:
        api->PJRT_Client_CreateViewOfDeviceBuffer = keep_view;
        api->PJRT_Client_Destroy = destroy_late_client;
    }
    return api;
}
