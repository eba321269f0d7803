//! What assistants and scripts see, and how their sends are approved.

mod approvals;
mod exposure;
mod hidden;
mod past;
mod rules;
