// ibsim has switch ports' P_Key tables, but forgets whether a port was told to enforce them. Preloaded before ibsim's
// library, this keeps those two bits of PortInfo, in a file for each route and port. So there must be only one route to
// each switch, and all programs must run at one host.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { kMadSize = 256, kDirected = 0x81, kGet = 1, kSet = 2, kResponse = 0x81 };
enum { kPortInfo = 0x15, kKeyTable = 0x16, kForwardingTable = 0x19, kEnforcement = 64 + 43, kBothWays = 0x0c };

// A MAD follows a header of 56 or 64 bytes.
static uint8_t* mad_in(const void* buffer, ssize_t size, int method, int attribute) {
    if (size != kMadSize + 56 && size != kMadSize + 64) return NULL;
    uint8_t* mad = (uint8_t*)buffer + size - kMadSize;
    return mad[1] == kDirected && mad[3] == method && mad[16] == 0 && mad[17] == attribute ? mad : NULL;
}

static FILE* open_bits(const uint8_t* mad, const char* mode) {
    char name[300];
    int length = sprintf(name, "enforcement");
    for (int hop = 1; hop <= mad[7] && hop < 64; ++hop) length += sprintf(name + length, "-%d", mad[128 + hop]);
    sprintf(name + length, "-%d", mad[23]);
    return fopen(name, mode);
}

static void append(const char* name, int byte) {
    FILE* file = fopen(name, "a");
    fputc(byte, file);
    fclose(file);
}

ssize_t write(int device, const void* buffer, size_t size) {
    const uint8_t* mad = mad_in(buffer, (ssize_t)size, kSet, kPortInfo);
    if (mad != NULL) {
        FILE* file = open_bits(mad, "w");
        fputc(mad[kEnforcement] & kBothWays, file);
        fclose(file);
    }
    // Only a switch's outer ports have a number there.
    mad = mad_in(buffer, (ssize_t)size, kGet, kKeyTable);
    if (mad != NULL && mad[21] != 0) append("blocks-asked", mad[23]);
    // A scan has then read the hosts' keys. It waits while the test changes them.
    if (mad_in(buffer, (ssize_t)size, kGet, kForwardingTable) != NULL && rename("hold", "held") == 0) {
        while (access("held", F_OK) == 0) usleep(10000);
    }
    ssize_t (*next)(int, const void*, size_t) = dlsym(RTLD_NEXT, "write");
    return next(device, buffer, size);
}

ssize_t read(int device, void* buffer, size_t room) {
    ssize_t (*next)(int, void*, size_t) = dlsym(RTLD_NEXT, "read");
    const ssize_t size = next(device, buffer, room);
    uint8_t* mad = mad_in(buffer, size, kResponse, kPortInfo);
    FILE* file = mad != NULL ? open_bits(mad, "r") : NULL;
    if (file != NULL) {
        mad[kEnforcement] |= fgetc(file) & kBothWays;
        fclose(file);
    }
    return size;
}
