//! The engine against a real embedded store, filled by the real ingester.

mod answer;
mod columns;
mod contrast;
mod costs;
mod fields;
mod mail;
mod patterns;
mod planner;
mod ranking;
mod reading;
mod tail;
mod watched;
mod world;
