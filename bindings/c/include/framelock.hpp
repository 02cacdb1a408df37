// Framelock for C++17: the C interface, and a guard for callbacks that may throw.
#ifndef FRAMELOCK_HPP
#define FRAMELOCK_HPP

#include <exception>

#include "framelock.h"

// An exception must not pass through the library. `fl_guarded<step>` is `step` with a try block around it,
// which hands an exception to fl_fail().
template <auto Callback, typename = decltype(Callback)> struct fl_guard;

template <auto Callback, typename Result, typename... Arguments>
struct fl_guard<Callback, Result (*)(Arguments...)> {
    static Result call(Arguments... arguments) {
        try {
            return Callback(arguments...);
        } catch (const std::exception &error) {
            fl_fail(error.what());
        } catch (...) {
            fl_fail("an exception that is not a std::exception");
        }
        return Result();
    }
};

template <auto Callback> constexpr auto fl_guarded = &fl_guard<Callback>::call;

#endif
