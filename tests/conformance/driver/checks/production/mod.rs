//! The path that a real account takes through `client/net`: TLS, proxies and named media hosts.
//!
//! The executable is linked to the simulator behind the gateway. `gateway/sites.go` says what each
//! `.test` name does.

mod failures;
mod first_hour;
mod gateway;
mod hosts;
mod proxies;
mod rig;
