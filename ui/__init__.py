"""The dock, map tools, layer styles and icons."""
