//! What can be sent, the guards in front of it, and what becomes of it.

mod actions;
mod busy;
mod groups;
mod guards;
mod kinds;
mod outcomes;
mod routes;
