//! The gRPC contract between agents, masters and web servers.
