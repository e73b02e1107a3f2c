//! The HBase store, through the Thrift1 gateway.
