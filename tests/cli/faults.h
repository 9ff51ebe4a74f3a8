#ifndef TESTS_CLI_FAULTS_H
#define TESTS_CLI_FAULTS_H

/* The first word of fault names what goes wrong from now on; "" is nothing. */
void plant_fault(const char *fault);

#endif
