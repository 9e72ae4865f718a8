"""Generated objects and scenes, as a Kinect would see them."""
