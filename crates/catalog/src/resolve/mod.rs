//! The resolver: picks versions, patches and a code object version together.
//!
//! It is a plain search for the cheapest set, in which a broken requirement is the highest cost.
//! A set with none is the answer. Otherwise the cheapest set is the nearest miss, and what it
//! breaks is the explanation. A solver that knows only yes and no could not tell a conflict from
//! a gap in the manifests, nor promise the fewest patches.
//!
//! The modules, in the order in which a request passes through them:
//!
//! | Module | Job |
//! |---|---|
//! | `request`, `feature` | Read `--with` and `--need` |
//! | `question` | Decides which components are in the set, and which versions each may have |
//! | `candidate`, `set` | List the choices of version and patches, and what they must meet |
//! | `search`, `solve` | Put a cost on each choice, and find the cheapest set |
//! | `explain`, `hints` | Put that set, or what is wrong with it, into words |
//! | `resolver`, `supply` | Run those steps for `check` and `report`, and for a build |

mod answer;
mod candidate;
mod explain;
mod feature;
mod hints;
mod question;
mod release;
mod request;
mod resolver;
mod search;
mod set;
mod solve;
mod supply;

pub use answer::{Answer, Conflict, Fact, Move, Resolution, SelectedPatch, Verdict};
pub use request::Request;
pub(crate) use request::named_component;
pub use resolver::{Premise, Survey};
pub use supply::Supplied;
