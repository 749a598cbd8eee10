// bcryptprimitives.dll, which Rust's standard library imports and wine 8 lacks.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T size) {
  return RtlGenRandom(bytes, (ULONG)size);
}
