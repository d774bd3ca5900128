"""Decoding images, finding and measuring heads, and the views that networks see."""
