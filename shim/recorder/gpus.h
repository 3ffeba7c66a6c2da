/* Which GPUs the job uses, noted early: after a crash there is nobody left to ask the driver. */
#ifndef SHIM_RECORDER_GPUS_H
#define SHIM_RECORDER_GPUS_H

/* Call it once a library has made a handle on that device. It asks the driver only the first time. */
void gpus_note(int device);

#endif
