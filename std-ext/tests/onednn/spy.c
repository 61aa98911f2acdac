// Stands before the real oneDNN. It counts each thread's live objects, can lie about the version,
// and holds primitives back until the wait, as an asynchronous runtime does and OpenMP does not.

#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <dnnl.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static _Thread_local int live, fake_major, wait_fails, queued;
static _Thread_local struct {
    const_dnnl_primitive_t primitive;
    dnnl_stream_t stream;
    dnnl_exec_arg_t arguments[2];
} queue[16];

int spy_live(void) { return live; }
void spy_fake_major(int major) { fake_major = major; }
void spy_fail_waits(int fails) { wait_fails = fails; }

const dnnl_version_t *dnnl_version(void) {
    static _Thread_local dnnl_version_t version;
    version = *REAL(dnnl_version)();
    if (fake_major) version.major = fake_major;
    return &version;
}

#define CREATE(name, parameters, ...)                   \
    dnnl_status_t name parameters {                     \
        dnnl_status_t status = REAL(name)(__VA_ARGS__); \
        live += status == dnnl_success;                 \
        return status;                                  \
    }
#define DESTROY(kind)                                        \
    dnnl_status_t dnnl_##kind##_destroy(dnnl_##kind##_t it) { \
        live -= 1;                                           \
        return REAL(dnnl_##kind##_destroy)(it);              \
    }

CREATE(dnnl_engine_create, (dnnl_engine_t *out, dnnl_engine_kind_t kind, size_t index), out, kind, index)
CREATE(dnnl_stream_create, (dnnl_stream_t *out, dnnl_engine_t engine, unsigned flags), out, engine, flags)
CREATE(dnnl_memory_desc_create_with_strides,
       (dnnl_memory_desc_t *out, int rank, const dnnl_dims_t dims, dnnl_data_type_t type, const dnnl_dims_t strides),
       out, rank, dims, type, strides)
CREATE(dnnl_memory_create,
       (dnnl_memory_t *out, const_dnnl_memory_desc_t descriptor, dnnl_engine_t engine, void *data),
       out, descriptor, engine, data)
CREATE(dnnl_reorder_primitive_desc_create,
       (dnnl_primitive_desc_t *out, const_dnnl_memory_desc_t from, dnnl_engine_t from_engine,
        const_dnnl_memory_desc_t to, dnnl_engine_t to_engine, const_dnnl_primitive_attr_t attributes),
       out, from, from_engine, to, to_engine, attributes)
CREATE(dnnl_primitive_create, (dnnl_primitive_t *out, const_dnnl_primitive_desc_t plan), out, plan)

DESTROY(engine)
DESTROY(stream)
DESTROY(memory_desc)
DESTROY(memory)
DESTROY(primitive_desc)
DESTROY(primitive)

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                                     const dnnl_exec_arg_t *arguments) {
    assert(count == 2 && queued < 16);
    queue[queued].primitive = primitive;
    queue[queued].stream = stream;
    memcpy(queue[queued++].arguments, arguments, sizeof queue->arguments);
    return dnnl_success;
}

// Newest first, which an out-of-order stream is free to do.
dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream) {
    for (int i = queued - 1; i >= 0; i--) {
        if (queue[i].stream != stream) continue;
        dnnl_status_t status = REAL(dnnl_primitive_execute)(queue[i].primitive, stream, 2, queue[i].arguments);
        assert(status == dnnl_success);
        queue[i] = queue[--queued];
    }
    return wait_fails ? dnnl_runtime_error : REAL(dnnl_stream_wait)(stream);
}
