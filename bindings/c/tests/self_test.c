// Prints the hash on which the coin game's self-test ends, which is the same in each language.
#include <stdio.h>

#include "../coins/coins.h"

int main(void) {
    fl_state_hash last;
    fl_result result = fl_self_test(&COINS, chase, 4, 600, 1, &last);
    puts(result == FL_OK ? last.hash : fl_last_error());
    return result;
}
