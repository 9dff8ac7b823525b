//! Decompresses a response's body. reqwest's own decoder stops at the end of the first gzip member, and can drop what
//! follows without an error.

use std::io;

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder};
use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderValue};
use reqwest::{Body, Response, ResponseBuilderExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio_util::io::StreamReader;

const CHUNK: usize = 16 << 10;
/// How many empty members and bytes of padding may come in a row. They give nothing that a size limit would count.
const MOST_IDLE_STEPS: usize = 10_240;

type Input = StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>;

/// The header that asks for the encodings that can be read here.
pub(super) fn accepted() -> HeaderMap {
    HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip,deflate,br"))])
}

#[derive(Clone, Copy, PartialEq)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

impl Coding {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let name = headers.get(CONTENT_ENCODING)?.to_str().ok()?;
        match name.to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            _ => None,
        }
    }
}

/// The response with a body that is decompressed as it is read. One in an unknown encoding stays as it is.
pub(super) fn decompressed(mut response: Response) -> Response {
    let Some(coding) = Coding::of(response.headers()) else {
        return response;
    };
    let mut head = http::Response::builder()
        .url(response.url().clone())
        .body(())
        .unwrap_or_default();
    *head.status_mut() = response.status();
    *head.version_mut() = response.version();
    head.extensions_mut()
        .extend(std::mem::take(response.extensions_mut()));
    *head.headers_mut() = std::mem::take(response.headers_mut());
    head.headers_mut().remove(CONTENT_ENCODING);
    head.headers_mut().remove(CONTENT_LENGTH);

    let compressed = response
        .bytes_stream()
        .map_err(|error| io::Error::other(error.without_url()));
    let input = StreamReader::new(compressed.fuse().boxed());
    let decoder = Decoder {
        coding,
        member: Member::None(input),
        has_begun: false,
    };
    let chunks = stream::try_unfold(decoder, Decoder::next_chunk);
    head.map(|()| Body::wrap_stream(chunks.fuse())).into()
}

struct Decoder {
    coding: Coding,
    member: Member,
    has_begun: bool,
}

/// The compressed stream that is being read. Only gzip may have several.
enum Member {
    None(Input),
    Gzip(GzipDecoder<Input>),
    Deflate(ZlibDecoder<Input>),
    Brotli(BrotliDecoder<Input>),
}

impl Decoder {
    async fn next_chunk(mut self) -> io::Result<Option<(Bytes, Self)>> {
        let mut chunk = BytesMut::with_capacity(CHUNK);
        for _ in 0..MOST_IDLE_STEPS {
            if self.member.read(&mut chunk).await? > 0 {
                return Ok(Some((chunk.freeze(), self)));
            }
            let mut input = self.member.into_input();
            let Some(&next) = input.fill_buf().await?.first() else {
                return Ok(None);
            };
            // Some servers pad the body with zeros or a line end, which hold no data.
            if self.has_begun && (next == 0 || next.is_ascii_whitespace()) {
                input.consume(1);
                self.member = Member::None(input);
            } else if !self.has_begun || self.coding == Coding::Gzip {
                self.has_begun = true;
                self.member = Member::start(self.coding, input);
            } else {
                return Err(io::Error::other(
                    "its compressed body is followed by other data",
                ));
            }
        }
        Err(io::Error::other(
            "its compressed body goes on without holding any data",
        ))
    }
}

impl Member {
    fn start(coding: Coding, input: Input) -> Self {
        match coding {
            Coding::Gzip => Self::Gzip(GzipDecoder::new(input)),
            Coding::Deflate => Self::Deflate(ZlibDecoder::new(input)),
            Coding::Brotli => Self::Brotli(BrotliDecoder::new(input)),
        }
    }

    /// Gives 0 at the member's end, and fails if the input ends before that.
    async fn read(&mut self, chunk: &mut BytesMut) -> io::Result<usize> {
        match self {
            Self::None(_) => Ok(0),
            Self::Gzip(decoder) => decoder.read_buf(chunk).await,
            Self::Deflate(decoder) => decoder.read_buf(chunk).await,
            Self::Brotli(decoder) => decoder.read_buf(chunk).await,
        }
    }

    fn into_input(self) -> Input {
        match self {
            Self::None(input) => input,
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Deflate(decoder) => decoder.into_inner(),
            Self::Brotli(decoder) => decoder.into_inner(),
        }
    }
}
