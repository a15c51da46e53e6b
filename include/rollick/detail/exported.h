#pragma once

// Marks a plug-in's entry point, so that rollick finds it in the shared library.
#ifdef _WIN32
#define ROLLICK_DETAIL_EXPORTED __declspec(dllexport)
#else
#define ROLLICK_DETAIL_EXPORTED __attribute__((visibility("default")))
#endif
