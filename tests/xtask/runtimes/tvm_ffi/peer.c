// A TVM-FFI module that does what the runtime's own testing module does not.
// It is not linked to the runtime, so its calls resolve only if that was opened global.

#include <stdlib.h>
#include <tvm/ffi/c_api.h>

#define EXPORT(name) \
  int __tvm_ffi_##name(void* self, const TVMFFIAny* args, int32_t count, TVMFFIAny* result)

static const DLDataType FLOAT32 = {kDLFloat, 32, 1};
static const DLDevice CPU = {kDLCPU, 0};

// Calls args[0] with one of each borrowed form, and gives the first element of the lent tensor.
EXPORT(lend) {
  float elements[] = {1, 2, 3};
  int64_t shape[] = {3};
  DLTensor tensor = {elements, CPU, 1, FLOAT32, shape, NULL, 0};
  TVMFFIByteArray bytes = {"by\0tes", 6};
  TVMFFIAny lent[] = {{.type_index = kTVMFFIDLTensorPtr, .v_ptr = &tensor},
                      {.type_index = kTVMFFIRawStr, .v_c_str = "a raw C string"},
                      {.type_index = kTVMFFIByteArrayPtr, .v_ptr = &bytes}};
  if (TVMFFIFunctionCall(args[0].v_obj, lent, 3, result) != 0) return -1;
  *result = (TVMFFIAny){.type_index = kTVMFFIFloat, .v_float64 = elements[0]};
  return 0;
}

typedef struct {
  DLManagedTensor managed;
  int64_t extent;
  float elements[2];
  TVMFFIObjectHandle on_delete;
} Made;

static void delete_made(DLManagedTensor* managed) {
  Made* made = (Made*)managed;
  TVMFFIAny ignored = {0};
  TVMFFIFunctionCall(made->on_delete, NULL, 0, &ignored);
  TVMFFIObjectDecRef(made->on_delete);
  free(made);
}

// Gives the tensor [7, 8], whose deleter calls args[0].
EXPORT(make) {
  Made* made = malloc(sizeof(Made));
  *made = (Made){{{made->elements, CPU, 1, FLOAT32, &made->extent, NULL, 0}, NULL, delete_made},
                 2, {7, 8}, args[0].v_obj};
  TVMFFIObjectIncRef(made->on_delete);
  result->type_index = kTVMFFITensor;
  return TVMFFITensorFromDLPack(&made->managed, 0, 0, &result->v_ptr);
}

// Gives the bytes of args[0], which is too long to be small, as a string, from index args[1] on.
EXPORT(as_string) {
  TVMFFIByteArray all = *(TVMFFIByteArray*)(args[0].v_obj + 1);
  TVMFFIByteArray tail = {all.data + args[1].v_int64, all.size - args[1].v_int64};
  return TVMFFIStringFromByteArray(&tail, result);
}

// Gives a value of type index args[0] and payload args[1].
EXPORT(forge) {
  *result = (TVMFFIAny){.type_index = (int32_t)args[0].v_int64, .v_int64 = args[1].v_int64};
  return 0;
}

EXPORT(fail_silently) { return -1; }

// Fails in words that are not UTF-8, after it has stored args[0], an object, as its result.
EXPORT(fail_late) {
  TVMFFIAnyViewToOwnedAny(&args[0], result);
  TVMFFIErrorSetRaisedFromCStr("Odd\xff", "caf\xe9");
  return -1;
}

// Counts args[1] more references to args[0], as if that many handles had been forgotten.
EXPORT(leak) {
  args[0].v_obj->combined_ref_count += args[1].v_int64;
  return 0;
}

// These have an export's prefix, but are not code: the module's own handle, and a GPU binary.
void* __tvm_ffi__library_ctx;
const char __tvm_ffi__cubin_kernels[] = "data";
