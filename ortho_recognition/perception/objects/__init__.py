"""Cut what rises above a surface into objects, and measure them."""
