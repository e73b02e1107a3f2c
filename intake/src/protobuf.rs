//! Walks a protobuf message in place. Decoding it into structs would copy every string, and could take a hundred times
//! the body's size.

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed(u64),
    /// A string, bytes or a message.
    Bytes(&'a [u8]),
}

/// Each field's number and value. It ends after an error.
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<(u32, Wire<'_>)>> {
    std::iter::from_fn(move || {
        let field = (!message.is_empty()).then(|| next(&mut message))?;
        Some(field.ok_or_else(|| {
            message = &[];
            Error::Invalid(
                "bad protobuf: a field is cut short or of no known type; check the Content-Type".into(),
            )
        }))
    })
}

#[inline]
fn next<'a>(message: &mut &'a [u8]) -> Option<(u32, Wire<'a>)> {
    let (number, wire_type) = decode_key(message).ok()?;
    let value = match wire_type {
        WireType::Varint => Wire::Varint(decode_varint(message).ok()?),
        WireType::SixtyFourBit => Wire::Fixed(u64::from_le_bytes(message.split_off(..8)?.try_into().ok()?)),
        WireType::ThirtyTwoBit => {
            Wire::Fixed(u32::from_le_bytes(message.split_off(..4)?.try_into().ok()?).into())
        }
        WireType::LengthDelimited => {
            let len = usize::try_from(decode_varint(message).ok()?).ok()?;
            Wire::Bytes(message.split_off(..len)?)
        }
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((number, value))
}

/// The strings or messages that have this number.
pub fn repeated(message: &[u8], number: u32) -> impl Iterator<Item = Result<&[u8]>> {
    fields(message).filter_map(move |field| match field {
        Ok((found, Wire::Bytes(bytes))) if found == number => Some(Ok(bytes)),
        Ok((found, _)) if found == number => {
            Some(Err(Error::Invalid(format!("bad protobuf: field {number} has the wrong type"))))
        }
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}

/// Empty if there is none.
pub fn single(message: &[u8], number: u32) -> Result<&[u8]> {
    repeated(message, number).last().unwrap_or(Ok(&[]))
}

/// A field that holds a string or a message.
pub fn encode_bytes(number: u32, bytes: &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::bytes::encode(number, &bytes.to_vec(), &mut field);
    field
}

pub fn encode_number(number: u32, value: u64) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::uint64::encode(number, &value, &mut field);
    field
}
