//! What assistants and scripts see, and how their sends are approved.

mod approvals;
mod exposure;
mod hidden;
mod hidden_numbers;
mod past;
mod rules;
mod scripts;
