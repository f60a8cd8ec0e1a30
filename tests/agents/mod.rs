//! The MCP server, set-up and context.
