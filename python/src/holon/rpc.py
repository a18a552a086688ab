"""What a generated client is built on. Use `BaseClient` or `AsyncBaseClient` directly for a protocol with no types."""

from ._async_client import AsyncBaseClient, AsyncStream, Opening
from ._client import BaseClient, Stream
from ._session import Contract

__all__ = ["AsyncBaseClient", "AsyncStream", "BaseClient", "Contract", "Opening", "Stream"]
