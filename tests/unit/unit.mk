# Stock libunwind-ptrace is the oracle of single_step_test.c.
TEST_LIBRARIES += -l:libunwind-ptrace.so -l:libunwind-$(MACHINE).so
