"""The server side of TDS 7.4, after Microsoft's MS-TDS specification. It knows no T-SQL."""
