// Reports the version that it is compiled with, and has no other function.

#include <tvm/ffi/c_api.h>

void TVMFFIGetVersion(TVMFFIVersion* version) { *version = (TVMFFIVersion){VERSION}; }
