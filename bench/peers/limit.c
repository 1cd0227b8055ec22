// The least that durable intake can cost: each body is appended unread, one fdatasync covers all that wait, and then
// each gets a 200. It checks nothing and trusts its clients, so it is only for the benchmarks. Usage: limit PORT
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_CLIENTS = 2048, MAX_REQUEST = 128 << 10 };

struct client {
	int socket;
	size_t size;
	char request[MAX_REQUEST];
};

// A client sends one request at a time, so a group never overflows. Pages that are not used cost nothing.
struct group {
	int count, sockets[MAX_CLIENTS];
	size_t size;
	char lines[(size_t)MAX_CLIENTS * MAX_REQUEST];
};

static struct group *filling;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static void *allocate(size_t size) {
	void *memory = calloc(1, size);
	if (!memory) err(1, "calloc");
	return memory;
}

// sync_and_answer is the second thread, so that requests are read while the disk works.
static void *sync_and_answer(void *spare) {
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 16\r\n\r\n{\"success\":true}";
	int file = open("events.jsonl", O_WRONLY | O_CREAT | O_APPEND, 0600);
	if (file < 0) err(1, "open");
	for (;;) {
		pthread_mutex_lock(&lock);
		while (filling->count == 0) pthread_cond_wait(&has_work, &lock);
		struct group *group = filling;
		filling = spare;
		pthread_mutex_unlock(&lock);

		if (write(file, group->lines, group->size) != (ssize_t)group->size) err(1, "write");
		if (fdatasync(file) != 0) err(1, "fdatasync");
		for (int i = 0; i < group->count; i++) send(group->sockets[i], reply, sizeof reply - 1, MSG_NOSIGNAL);
		group->count = 0;
		group->size = 0;
		spare = group;
	}
}

// join adds the client's request to the group, if all of it has come. The caller has the lock.
static void join(struct client *client) {
	static const char field[] = "Content-Length:";
	char *end_of_head = memmem(client->request, client->size, "\r\n\r\n", 4);
	if (!end_of_head) return;
	char *length = memmem(client->request, end_of_head - client->request, field, sizeof field - 1);
	size_t size = length ? strtoul(length + sizeof field - 1, NULL, 10) : 0;
	char *body = end_of_head + 4;
	if (body + size > client->request + client->size) return;

	memcpy(filling->lines + filling->size, body, size);
	filling->size += size;
	filling->lines[filling->size++] = '\n';
	filling->sockets[filling->count++] = client->socket;
	client->size = 0;
}

static void serve(int epoll, struct client *client) {
	ssize_t got = recv(client->socket, client->request + client->size, MAX_REQUEST - client->size, 0);
	if (got <= 0) {
		// The socket stays open, since a group may yet answer it.
		epoll_ctl(epoll, EPOLL_CTL_DEL, client->socket, NULL);
		return;
	}
	client->size += got;
	pthread_mutex_lock(&lock);
	join(client);
	pthread_mutex_unlock(&lock);
}

// watch takes a NULL client for the listener.
static void watch(int epoll, int socket, struct client *client) {
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) != 0) err(1, "epoll_ctl");
}

static void admit(int epoll, int listener) {
	struct client *client = allocate(sizeof *client);
	client->socket = accept(listener, NULL, NULL);
	if (client->socket < 0 || client->socket >= MAX_CLIENTS) errx(1, "cannot take another client");
	watch(epoll, client->socket, client);
}

int main(int argc, char **argv) {
	if (argc != 2) errx(2, "usage: limit PORT");
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(argv[1])), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM, 0), epoll = epoll_create1(0);
	if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 || listen(listener, MAX_CLIENTS) != 0) err(1, "listen");
	watch(epoll, listener, NULL);

	pthread_t thread;
	filling = allocate(sizeof *filling);
	if (pthread_create(&thread, NULL, sync_and_answer, allocate(sizeof *filling)) != 0) errx(1, "cannot start a thread");
	for (;;) {
		struct epoll_event events[512];
		int count = epoll_wait(epoll, events, 512, -1);
		for (int i = 0; i < count; i++) {
			if (events[i].data.ptr) serve(epoll, events[i].data.ptr);
			else admit(epoll, listener);
		}
		pthread_cond_signal(&has_work);
	}
}
