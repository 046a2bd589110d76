// Preloaded into mstflint's tools. Their reads and writes of a PCI function's configuration space, which are the only
// ones that they make with pread and pwrite, go to pci.py by the socket that PCI_CONFIG_SOCKET numbers.

#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static ssize_t exchange(uint32_t writes, uint32_t* value, size_t size, off64_t offset) {
    const int gateway = atoi(getenv("PCI_CONFIG_SOCKET"));
    const uint32_t message[] = {writes, (uint32_t)offset, *value};
    if (size > sizeof *value || write(gateway, message, sizeof message) < 0) return -1;
    return writes || read(gateway, value, sizeof *value) > 0 ? (ssize_t)size : -1;
}

ssize_t pread64(int file, void* data, size_t size, off64_t offset) {
    (void)file;
    uint32_t value = 0;
    const ssize_t done = exchange(0, &value, size, offset);
    if (done > 0) memcpy(data, &value, size);
    return done;
}

ssize_t pwrite64(int file, const void* data, size_t size, off64_t offset) {
    (void)file;
    uint32_t value = 0;
    if (size == sizeof value) memcpy(&value, data, size);
    return exchange(1, &value, size, offset);
}
