"""Files that run in other processes, where m2m cannot be imported. m2m itself never imports them."""
