/* What the user probably meant by a command line that cannot be carried out. */
#ifndef CLI_MISTYPED_H
#define CLI_MISTYPED_H

/* For words that begin with no command of ours. Returns EXIT_BAD_INPUT. */
int complain_of_command(char **words);

/* For a job that execvp refused with this error. */
void complain_of_job(char **job, int error);

#endif
