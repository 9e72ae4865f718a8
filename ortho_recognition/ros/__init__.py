"""The nodes and their client. Nothing outside this package imports rclpy."""
