/* The end of exit(). Its handlers and destructors may still crash, so only then has a process exited. */
#ifndef SHIM_FAILURE_EXIT_END_H
#define SHIM_FAILURE_EXIT_END_H

/* Handlers run in reverse order, so call this before any other of ours is registered. */
void exit_end_watch(void);

/* Also for a process that we end ourselves, without its handlers. */
void exit_end_note(int status);

#endif
