#pragma once

#include "model/repair.hpp"
#include "sys/editor.hpp"
#include "sys/tree.hpp"

// The editor and the tree must have the same root.
namespace ibdoctor::repair {

// Carries out the repairs, which must all be `ready`, after entering them in the journal. Each becomes `pending`, or
// `failed` if one of its commands does. A file that cannot be written throws an Error.
void apply(const sys::Editor& editor, sys::Tree& tree, Repairs& repairs);

// What is left of the repairs that an earlier `apply` began and did not end. `only` names their rules, or is empty for
// all. A repair whose files somebody has changed since is left out.
Repairs unfinished(sys::Tree& tree, const Strings& only);

// Carries those out, and returns them as `apply` would leave them.
Repairs resume(const sys::Editor& editor, sys::Tree& tree, const Strings& only);

// Takes back what the journal holds of the rules in `only`, or all, however far `apply` or an earlier `undo` came.
Undone undo(const sys::Editor& editor, sys::Tree& tree, const Strings& only);

}  // namespace ibdoctor::repair
