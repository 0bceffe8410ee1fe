"""Identification over HTTP and WebSocket, and a page to try it on."""
