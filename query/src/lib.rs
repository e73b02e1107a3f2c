//! The query language, search, statistics, mail journeys and tail.
