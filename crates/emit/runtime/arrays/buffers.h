/* Memory for boxes: a stack of buffers for each thread. */
#ifndef SP_ARRAYS_BUFFERS_H
#define SP_ARRAYS_BUFFERS_H

#include "core/linkage.h"

/* Between calls. */
SP_INTERNAL void sp_free_buffers(void);

SP_INTERNAL void sp_begin_using_buffers(void);
SP_INTERNAL void sp_end_using_buffers(void);

/* Before this code is unloaded. That happens at exit too, when other threads may still be in kernels. */
SP_INTERNAL void sp_forget_buffers(void);

/* malloc would touch a page, which takes several times as long as mapping. But it may have memory of its own left. */
SP_INTERNAL int sp_can_allocate(size_t bytes);

/* The margin is for padding, lists and the stacks of new workers. */
SP_INTERNAL int sp_can_spare(double bytes);

#endif
