"""The fixed sentences that nodes output in place of data."""

NO_IMAGES = "The conversation has no images."
IMAGE_MESSAGE = (
    "[The user attached one or more images. A vision model describes them as follows.]\n\n[IMAGE_BLOCK]"
)
REPEATED_CALL = "[This call was made {count} times in a row, with the same result each time.]"
