// Stands for an LLVM program, TOOL, by running the one inside the zig.exe beside it.
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

enum { LONGEST = 32768 };
static wchar_t zig[LONGEST], line[2 * LONGEST];

int main(void) {
  GetModuleFileNameW(NULL, zig, LONGEST);
  wcscpy(wcsrchr(zig, L'\\'), L"\\zig.exe");
  // The arguments go on as they were quoted.
  const wchar_t *rest = GetCommandLineW();
  for (BOOL quoted = FALSE; *rest && (quoted || (*rest != L' ' && *rest != L'\t')); rest++)
    quoted ^= *rest == L'"';
  wcscat(wcscpy(line, L"zig " TOOL), rest);

  STARTUPINFOW start = {.cb = sizeof start};
  PROCESS_INFORMATION child;
  DWORD code = 127;
  if (CreateProcessW(zig, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) {
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
  }
  ExitProcess(code);
}
