// A module that registers a global function, and is then refused, as one with code for a GPU is by a
// runtime that has no loader for that.

#include <tvm/ffi/c_api.h>

static int seven(void* self, const TVMFFIAny* args, int32_t count, TVMFFIAny* result) {
  *result = (TVMFFIAny){.type_index = kTVMFFIInt, .v_int64 = 7};
  return 0;
}

static void release(void* self) {}

__attribute__((constructor)) static void register_seven(void) {
  TVMFFIObjectHandle function;
  TVMFFIFunctionCreate(NULL, seven, release, &function);
  TVMFFIFunctionSetGlobal(&(TVMFFIByteArray){"dlport.seven", 12}, function, 0);
  TVMFFIObjectDecRef(function);
}

// One embedded module that imports none, of the kind `some_gpu`.
const struct {
  uint64_t size, tree[4], kind_size;
  char kind[8];
  uint64_t code_size;
  char code[8];
} __tvm_ffi__library_bin = {64, {2, 0, 0, 0}, 8, "some_gpu", 8, "its code"};
