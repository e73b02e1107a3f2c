//! The engine against a real embedded store, filled by the real ingester.

mod answer;
mod columns;
mod costs;
mod mail;
mod planner;
mod reading;
mod tail;
mod watched;
mod world;
