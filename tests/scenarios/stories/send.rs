//! What can be sent, the guards in front of it, and what becomes of it.

mod actions;
mod busy;
mod files_in_the_home;
mod groups;
mod guards;
mod kinds;
mod never_send;
mod outcomes;
mod routes;
