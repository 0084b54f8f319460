#include "plate.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

double unseen_sum(const span *all) {
    double sum = 0;
    for (long k = all->count; k-- > 0;)
        sum += all->first[k];
    return sum;
}

void unseen_save(const span *all, const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (writev(file, &(struct iovec){(void *)all->first, all->count * sizeof(double)}, 1) < 0 || close(file))
        _exit(9);
}
